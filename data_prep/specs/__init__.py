"""A spec says which sub-categories are how severe. The built-in ones are the YAML files here."""
