package term

import (
	"os/exec"

	tea "github.com/charmbracelet/bubbletea"
)

// Lending the terminal takes three turns of the event loop, which goes on
// meanwhile: the reader stops, the program runs, and the screen comes back.
type (
	lendMsg struct {
		program *exec.Cmd
		then    func(error) tea.Msg
		quiet   bool // the reader has stopped
	}
	returnMsg struct{ result tea.Msg }
)

// Exec runs a program on the terminal, and then delivers what then returns. The
// model goes on being updated, as if its window had lost the focus.
func Exec(program *exec.Cmd, then func(error) tea.Msg) tea.Cmd {
	return func() tea.Msg { return lendMsg{program: program, then: then} }
}

func (d *driver) lend(msg lendMsg) tea.Cmd {
	if !msg.quiet {
		d.lent.Store(true)
		stop := d.stopReading
		return tea.Batch(d.model.Update(tea.BlurMsg{}), func() tea.Msg {
			stop()
			msg.quiet = true
			return msg
		})
	}
	d.tty.leave()
	msg.program.Stdin, msg.program.Stdout, msg.program.Stderr = d.tty.in, d.tty.out, d.tty.out
	return func() tea.Msg { return returnMsg{msg.then(msg.program.Run())} }
}

func (d *driver) takeBack(msg returnMsg) tea.Cmd {
	if d.err = d.tty.enter(); d.err == nil {
		d.err = d.startReading()
	}
	if d.err != nil {
		return tea.Quit
	}
	d.lent.Store(false)
	return tea.Batch(d.model.Update(tea.FocusMsg{}), d.model.Update(msg.result), d.resume())
}
