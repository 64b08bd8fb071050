from pathlib import Path


def test_whoever_may_read_a_models_config_may_read_its_weights(zoo):
    folder = Path(zoo.trained("bert", "text"))
    modes = [(folder / name).stat().st_mode for name in ("config.json", "model.safetensors")]
    assert modes[0] == modes[1]
