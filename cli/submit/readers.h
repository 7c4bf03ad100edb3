/* The readers that the table of submit options needs beyond the plain ones. */
#pragma once

#include "cli/submit/request.h"

option_reader read_spec_text;      /* const char * in the spec, within the schema's limit */
option_reader read_nodes;          /* struct node_request */
option_reader read_shape_count;    /* struct count_request */
option_reader read_seconds;        /* struct count_request, from 0 */
option_reader read_memory;         /* struct memory_request */
option_reader read_memory_per_cpu; /* struct memory_request */
option_reader read_layout;         /* struct layout_request */
option_reader read_size;           /* uint64_t, in mebibytes */
option_reader read_time_limit;     /* uint32_t, in minutes */
option_reader read_minutes;        /* uint32_t, where zero asks for nothing */
option_reader read_moment;         /* int64_t */
option_reader read_warning;        /* struct job_spec */
option_reader read_exclusive;      /* enum sharing */
option_reader read_oversubscribe;  /* enum sharing */
option_reader read_hold;           /* enum hold */
option_reader read_nice;           /* int32_t */
option_reader read_priority;       /* uint32_t */
option_reader read_yes;            /* enum choice */
option_reader read_no;             /* enum choice */
option_reader read_yes_or_no;      /* enum choice */
option_reader read_mail_types;     /* uint32_t: adds to those before */
option_reader read_switch;         /* bool: on, unless the argument is 0, no or off */
option_reader read_open_mode;      /* enum open_mode */
option_reader read_immediate;      /* uint32_t, in seconds */
option_reader read_relative;       /* uint32_t, counting from 1 */
option_reader read_optional_text;  /* const char *: empty without an argument */
option_reader read_program;        /* const char *: NULL for none */
option_reader read_login;          /* struct step_command */
option_reader read_ports;          /* uint32_t: INFINITE32 without an argument */
option_reader read_debug_level;    /* bool: it asks for more than errors */
option_reader read_propagate;      /* uint32_t: a set of limits */
option_reader read_sampling;       /* uint32_t, in seconds */
option_reader read_choice;         /* enum choice, as read_switch */
option_reader read_kill_signal;    /* uint32_t */
option_reader read_mpi;            /* bool: the list is wanted; it sets the type too */
option_reader read_compression;    /* bool */

/* These set a struct other_mode and then fail, since the other options are not srun's to read. */
option_reader read_batch_mode, read_allocate_mode, read_attach_mode;

/* These store nothing. They take only the values that ask for what Sluice does anyway. */
option_reader read_no_profile;
