"""Result tables. This layer reads Parquet only, and never loads a model."""
