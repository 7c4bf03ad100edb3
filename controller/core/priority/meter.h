/* Amounts that grow at steady rates and decay exponentially. They are known for any time in closed
 * form, so nothing has to tick. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct meter {
    int64_t time; /* at which the amounts are as they stand */
    double decay; /* per second */
    size_t count;
    size_t flows; /* how many make up the rates */
    double *amounts, *rates;
};

void meter_init(struct meter *meter, size_t count, double decay);
void meter_release(struct meter *meter);

double meter_read(const struct meter *meter, size_t index, int64_t time);
void meter_advance(struct meter *meter, int64_t time); /* never backwards */

/* A flow may be opened or closed as of a time that the meter has passed. */
void meter_open(struct meter *meter, const double *rates, int64_t time);
void meter_close(struct meter *meter, const double *rates, int64_t time);

void meter_add(struct meter *meter, const struct meter *other); /* its amounts and its flows */
void meter_clear_amounts(struct meter *meter, int64_t time);
void meter_clear(struct meter *meter);
