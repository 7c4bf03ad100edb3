#include "controller/core/priority/meter.h"

#include "schemas/base/memory.h"

#include <math.h>
#include <string.h>

/* Over some seconds: what is left of an amount, and what a rate of one has added. */
struct lapse {
    double kept, added;
};

static struct lapse lapse_of(const struct meter *meter, int64_t from, int64_t until)
{
    double seconds = until > from ? (double)(until - from) : 0;
    if (meter->decay == 0 || seconds == 0)
        return (struct lapse){ 1, seconds };
    double exponent = -meter->decay * seconds;
    return (struct lapse){ exp(exponent), -expm1(exponent) / meter->decay };
}

static double amount_after(const struct meter *meter, size_t index, struct lapse lapse)
{
    return meter->amounts[index] * lapse.kept + meter->rates[index] * lapse.added;
}

void meter_init(struct meter *meter, size_t count, double decay)
{
    double *numbers = xcalloc(2 * count, sizeof *numbers);
    *meter = (struct meter){
        .decay = decay, .count = count, .amounts = numbers, .rates = numbers + count
    };
}

void meter_release(struct meter *meter)
{
    free(meter->amounts);
}

double meter_read(const struct meter *meter, size_t index, int64_t time)
{
    return amount_after(meter, index, lapse_of(meter, meter->time, time));
}

void meter_advance(struct meter *meter, int64_t time)
{
    if (time <= meter->time)
        return;
    struct lapse lapse = lapse_of(meter, meter->time, time);
    for (size_t i = 0; i < meter->count; i++)
        meter->amounts[i] = amount_after(meter, i, lapse);
    meter->time = time;
}

/* Without flows the rates are exactly zero, whatever rounding has left of them. */
static void change_rates(struct meter *meter, const double *rates, double sign, int64_t time)
{
    meter_advance(meter, time);
    double since = lapse_of(meter, time, meter->time).added;
    for (size_t i = 0; i < meter->count; i++) {
        meter->amounts[i] = fmax(meter->amounts[i] + sign * rates[i] * since, 0);
        meter->rates[i] = meter->flows ? fmax(meter->rates[i] + sign * rates[i], 0) : 0;
    }
}

void meter_open(struct meter *meter, const double *rates, int64_t time)
{
    meter->flows++;
    change_rates(meter, rates, 1, time);
}

void meter_close(struct meter *meter, const double *rates, int64_t time)
{
    meter->flows--;
    change_rates(meter, rates, -1, time);
}

void meter_add(struct meter *meter, const struct meter *other)
{
    meter_advance(meter, other->time);
    struct lapse lapse = lapse_of(other, other->time, meter->time);
    for (size_t i = 0; i < meter->count; i++) {
        meter->amounts[i] += amount_after(other, i, lapse);
        meter->rates[i] += other->rates[i];
    }
    meter->flows += other->flows;
}

void meter_clear_amounts(struct meter *meter, int64_t time)
{
    memset(meter->amounts, 0, meter->count * sizeof *meter->amounts);
    meter->time = time;
}

void meter_clear(struct meter *meter)
{
    meter_clear_amounts(meter, 0);
    memset(meter->rates, 0, meter->count * sizeof *meter->rates);
    meter->flows = 0;
}
