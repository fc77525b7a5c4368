"""The sections that serve every kind of result. A measurement's own are in its folder."""
