"""Earnings, adjustments, bonuses and payments."""
