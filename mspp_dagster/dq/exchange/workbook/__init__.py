"""The definition workbook."""
