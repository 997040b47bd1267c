"""Models' files: BIF and XMLBIF."""
