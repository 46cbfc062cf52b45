"""What a run gives back, and how it is saved and opened again."""
