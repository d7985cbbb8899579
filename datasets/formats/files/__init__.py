"""From bytes to text, rows and JSON values, whatever they hold."""
