"""Share the hardware: batch the searches' requests, limit their time, and assign GPUs."""
