"""What becomes of a triaged report: replies, approvals, fixes and second thoughts."""
