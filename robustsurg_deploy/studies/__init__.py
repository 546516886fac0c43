"""Reports in, tables for a study out. pandas is imported only when they are asked for."""
