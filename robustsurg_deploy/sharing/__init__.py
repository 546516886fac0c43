"""Take from pictures and recordings what could name a person, so that they can be passed on."""
