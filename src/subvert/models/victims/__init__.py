"""The models under attack: networks, pipelines and functions, behind one interface."""
