"""What an attack may ask of a victim, and the record of what the victim answered."""
