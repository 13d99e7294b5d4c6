"""Reports for terminals, pages and other programs."""
