#include "schemas/values/reservation.h"

#include "schemas/values/duration.h"
#include "schemas/wire/wire.h"

void reservation_flags_format(uint32_t flags, uint32_t purge_minutes, struct buffer *out)
{
    const char *joint = "";
    for (uint32_t flag = 0; flag < 32; flag++) {
        if (!(flags >> flag & 1))
            continue;
        buffer_printf(out, "%s%s", joint, wire_enum_label(&reservation_flag_enum, flag));
        joint = ",";
        if (flag == RESERVATION_FLAG_PURGE_COMP && purge_minutes) {
            buffer_add_char(out, '=');
            duration_format_minutes(purge_minutes, DURATION_FULL, out);
        }
    }
}
