cutline_module(tui cutline_explain lib::ncurses)
