"""The measures of Jayaraman and Al Mamun (2020), "the ELM paper", made on the user's flow."""
