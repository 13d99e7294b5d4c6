"""One file for each command. All are imported at start-up, so each keeps heavy imports in its handler."""
