"""From a file or a data frame to a Sheet of cells, or to a platform's Export."""
