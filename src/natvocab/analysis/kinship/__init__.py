"""How entities relate to each other and to domains, which the analyses of names and objects ask."""
