"""Take recordings to copies that may be passed on, with a key and review sheets kept apart."""
