cutline_module(stacks cutline_db lib::dw)
