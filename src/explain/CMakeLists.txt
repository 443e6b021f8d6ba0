cutline_module(explain cutline_db)
