"""What is true: folders, documents and the web, and the tools through which a model reads them."""
