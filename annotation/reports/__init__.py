"""From labels to findings: tables, tests and charts that follow from a scheme's questions."""
