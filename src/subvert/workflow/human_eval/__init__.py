"""Human evaluation: blinded sheets go out, and filled ones come back as a table."""
