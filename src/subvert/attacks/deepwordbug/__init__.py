"""DeepWordBug: random typos in important words."""
