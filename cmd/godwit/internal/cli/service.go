package cli

import "github.com/godwit-im/godwit/cmd/godwit/internal/service"

// Service returns the service of the chosen profile, installed or not.
func (env *Env) Service() (service.Service, error) {
	profile, err := env.Profile()
	return service.Service{Profile: profile, Home: env.home, PassphraseFile: env.Passphrase.File}, err
}

// AdoptService takes the flags and the environment that the service in folder was installed with, in
// place of whatever its manager has passed on.
func (env *Env) AdoptService(folder string) error {
	installed, err := service.Adopt(folder)
	env.home, env.ProfileName, env.Passphrase.File = installed.Home, installed.Profile, installed.PassphraseFile
	return err
}
