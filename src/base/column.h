/* Describes a column of rows, whoever prints them. */
#pragma once

/* How a column reads as text. CSV and JSON always get the plain value. */
enum column_style {
    COLUMN_PLAIN,  /* text to the left and numbers to the right, as they are */
    COLUMN_NAME,   /* text that is cut short to fit a terminal */
    COLUMN_NUMBER, /* an id or other number, as it is */
    COLUMN_COUNT,
    COLUMN_DURATION,      /* of nanoseconds */
    COLUMN_RARE_DURATION, /* the same, which a report leaves out of text if it is 0 in every row */
    COLUMN_CHANGE,        /* a duration with its sign */
    COLUMN_TIME,          /* a position in the trace */
    COLUMN_BYTES,
    COLUMN_RATE,          /* of bytes a second */
    COLUMN_PERCENT,       /* a real from 0 to 100 */
    COLUMN_PERCENT_CHANGE /* the same with its sign */
};

struct column {
    const char *key;   /* in CSV and JSON; NULL leaves the column out of them */
    const char *title; /* in text; NULL leaves the column out of it */
    enum column_style style;
};
