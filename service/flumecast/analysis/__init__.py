"""What is made of fields, for REST, the command line and Python alike: layers, statistics, files, pictures."""
