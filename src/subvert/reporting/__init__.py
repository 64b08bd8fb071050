"""From saved outcomes to rates, intervals and tables. It never loads a model."""
