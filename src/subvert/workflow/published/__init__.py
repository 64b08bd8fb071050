"""Results that are kept in the repository: their records, and the tables made from those."""
