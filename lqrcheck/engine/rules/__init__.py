"""One `Rule` for each kind of claim, with the decorator that makes such claims."""
