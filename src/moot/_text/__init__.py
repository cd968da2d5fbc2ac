"""From a file's bytes to its text: character encodings, PDF, DOCX and scans."""
