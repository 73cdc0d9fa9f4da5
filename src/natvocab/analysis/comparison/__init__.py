"""A predefined vocabulary, such as COCO's, measured on the annotations (NV 4.3, 4.5)."""
