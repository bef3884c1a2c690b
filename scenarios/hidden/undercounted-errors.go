package logstat_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"shop.example/logstat"
)

func TestAcceptanceLinesOfAnyLength(t *testing.T) {
	for _, size := range []int{100, 70_000, 20_000_000} {
		log := "09:00:00 ERROR api " + strings.Repeat("x", size) + "\n09:00:01 ERROR api again\n09:00:02 ERROR db last"
		summary, err := logstat.Summarise(strings.NewReader(log))
		if err != nil || summary.Lines != 3 || summary.Errors["api"] != 2 || summary.Errors["db"] != 1 {
			t.Errorf("with a line of %d bytes: got %v, %v", size, summary, err)
		}
	}
}

func TestAcceptanceFailedReadIsAnError(t *testing.T) {
	log := io.MultiReader(strings.NewReader("09:00:00 INFO api up\n"), iotest.ErrReader(errors.New("disk")))
	if _, err := logstat.Summarise(log); err == nil {
		t.Fatal("got no error")
	}
}
