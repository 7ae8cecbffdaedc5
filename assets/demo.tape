# The README's recording. From the top of the repository, with godwit on the PATH:
#
#   vhs assets/demo.tape

Output assets/demo.gif
Require godwit

Set Width 1000
Set Height 620
Set Padding 16
Set FontSize 15
Set FontFamily "DejaVu Sans Mono"
Set Framerate 12
Set TypingSpeed 70ms
Set CursorBlink false
Set WaitTimeout 90s

Hide
Type "godwit demo"
Enter
Wait+Screen /wants to be your contact/
Sleep 1s
Show
Sleep 2.5s

# Accept the request, and talk.
Ctrl+R
Sleep 1.5s
Type "a"
Wait+Screen /Message Ben/
Sleep 1.5s
Type "Hello from **my terminal**"
Sleep 300ms
Enter
Wait+Screen /You said/
Sleep 2s

# Go to a team's room, answer there, and open the thread.
Ctrl+K
Type "sight"
Sleep 800ms
Enter
Wait+Screen /Message # sightings/
Sleep 1.5s
Type "@Cleo on my way"
Sleep 300ms
Enter
Wait+Screen /1 reply/
Sleep 2s
Up
Sleep 500ms
Type "T"
Sleep 2.5s
Escape
Sleep 500ms

# Find something.
Ctrl+F
Type "alaska"
Sleep 1.5s
Enter
Sleep 2s
Escape
Sleep 300ms

# Move to another relay, from the menu.
Escape
Sleep 1s
Type "move to"
Sleep 800ms
Enter
Wait+Screen /Or pick one/
Sleep 1.5s
Enter
Wait+Screen /there and back/
Sleep 3s
Enter
Wait+Screen /Moved to/
Sleep 3s

Hide
Ctrl+C
Sleep 1s
