"""What commands share, the plugins' included: arguments, flags, output and progress."""
