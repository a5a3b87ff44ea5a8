"""The mails, alerts and reports that an assessment sets off."""
