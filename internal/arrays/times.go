package arrays

import (
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Times returns a function that gives a timestamp or date array's values in UTC, or nil for another type.
func Times(arr arrow.Array) func(row int) time.Time {
	switch a := arr.(type) {
	case *array.Timestamp:
		unit := a.DataType().(*arrow.TimestampType).Unit
		return func(row int) time.Time { return a.Value(row).ToTime(unit) }
	case *array.Date32:
		return func(row int) time.Time { return time.Unix(int64(a.Value(row))*24*60*60, 0).UTC() }
	case *array.Date64:
		return func(row int) time.Time { return time.UnixMilli(int64(a.Value(row))).UTC() }
	default:
		return nil
	}
}

// Durations is like [Times], for durations and for times of day, which count from midnight.
func Durations(arr arrow.Array) func(row int) (time.Duration, error) {
	var ticks func(row int) time.Duration
	switch a := arr.(type) {
	case *array.Duration:
		ticks = func(row int) time.Duration { return time.Duration(a.Value(row)) }
	case *array.Time32:
		ticks = func(row int) time.Duration { return time.Duration(a.Value(row)) }
	case *array.Time64:
		ticks = func(row int) time.Duration { return time.Duration(a.Value(row)) }
	default:
		return nil
	}
	unit := arr.DataType().(arrow.TemporalWithUnit).TimeUnit()
	tick := unit.Multiplier()
	return func(row int) (time.Duration, error) {
		span := ticks(row) * tick
		if span/tick != ticks(row) {
			return 0, fmt.Errorf("%d%s does not fit a time.Duration", ticks(row), unit)
		}
		return span, nil
	}
}

// Ticks returns a time in a timestamp's unit, less any finer part.
func Ticks(at time.Time, unit arrow.TimeUnit) (arrow.Timestamp, error) {
	perSecond := int64(time.Second / unit.Multiplier())
	ticks := arrow.Timestamp(at.Unix()*perSecond + int64(at.Nanosecond())/int64(unit.Multiplier()))
	if ticks.ToTime(unit).Unix() != at.Unix() {
		return 0, fmt.Errorf("%s does not fit a timestamp in %s", at.Format(time.RFC3339), unit)
	}
	return ticks, nil
}
