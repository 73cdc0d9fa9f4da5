"""Every feature through every interface that offers it, on inputs of many sizes and shapes."""
