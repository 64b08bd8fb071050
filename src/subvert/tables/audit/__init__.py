"""What one folder of outcomes shows: its summary, its report and a comparison with another."""
