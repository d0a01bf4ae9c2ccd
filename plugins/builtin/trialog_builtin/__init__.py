"""The plugins that every installation has. They use only the public API."""
