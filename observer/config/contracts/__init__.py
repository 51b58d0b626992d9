"""Data contracts, in the Open Data Contract Standard 3, as entries of the configuration."""
