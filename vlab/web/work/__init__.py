"""What worker processes do. Each function takes `progress`, and returns plain values."""
