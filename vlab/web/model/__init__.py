"""What a visitor has set up, and how edits change it. Nothing here knows of Shiny."""
