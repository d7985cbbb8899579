"""A batch's agreement between workers, and with reference labels."""
