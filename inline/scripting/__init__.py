"""What `import inline` offers: the command line's work, with arrays and records in place of files and text."""
