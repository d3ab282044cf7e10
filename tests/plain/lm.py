"""Levenberg-Marquardt training in plain NumPy, with the whole Jacobian in memory."""

import numpy as np
from scipy.special import expit, softmax


def flatten(network):
    return np.concatenate([layer.ravel() for layer in network])


def with_ones(table):
    return np.column_stack([table, np.ones(len(table))])


def layers(theta, like):
    hidden, output = np.split(theta, [like[0].size])
    return hidden.reshape(like[0].shape), output.reshape(like[1].shape)


def logits(network, X):
    return with_ones(np.tanh(with_ones(X) @ network[0].T)) @ network[1].T


def outputs(network, X, is_log):
    z = logits(network, X)
    if z.shape[1] == 1:
        return expit(np.column_stack([-z, z]))
    return softmax(z, axis=1) if is_log else expit(z)


def jacobian(network, X):
    """Of the logits: rows × outputs × weights."""
    hidden, output = network
    units = np.tanh(with_ones(X) @ hidden.T)
    by_hidden = np.einsum("kh,nh,nj->nkhj", output[:, :-1], 1 - units**2, with_ones(X))
    by_output = np.einsum("kl,nm->nklm", np.eye(len(output)), with_ones(units))
    parts = [part.reshape(len(X), len(output), -1) for part in (by_hidden, by_output)]
    return np.concatenate(parts, axis=2)


def errors(network, X, y):
    p = outputs(network, X, False)
    return (np.eye(p.shape[1])[y] - p)[:, -len(network[1]) :]


def loss(network, X, y, weights, objective):
    if objective.is_log:
        observed = outputs(network, X, True) @ objective.flips
        return -weights @ np.log(observed[np.arange(len(y)), y])
    return weights @ (errors(network, X, y) ** 2).sum(axis=1) / (2 * len(y))


def normal_equations(network, X, y, weights, objective):
    J = jacobian(network, X)
    p = outputs(network, X, objective.is_log)
    if objective.is_log:
        observed = p @ objective.flips
        by_logit = (p[:, None, :] * (objective.flips.T - observed[:, :, None]))[..., -J.shape[1] :]
        J = by_logit @ J  # of the observed classes' probabilities
        row_weights = weights[:, None] / observed
        residuals = np.eye(p.shape[1])[y]
    else:
        J = (p * (1 - p))[:, -J.shape[1] :, None] * J
        row_weights = np.repeat(weights[:, None] / len(y), J.shape[1], axis=1)
        residuals = errors(network, X, y)
    J, row_weights = J.reshape(-1, J.shape[2]), row_weights.ravel()
    return J.T @ (row_weights[:, None] * J), J.T @ (row_weights * residuals.ravel())


def thomas_weights(network, X, y, objective):
    weights = np.ones(len(y))
    if objective.by_outcome is not None:
        weights = objective.by_outcome[y, outputs(network, X, False).argmax(axis=1)]
    if objective.robust:
        e = errors(network, X, y)
        e = e[np.arange(len(y)), np.abs(e).argmax(axis=1)]
        sigma = max(np.median(np.abs(e - np.median(e))) / 0.7, 1e-8)
        weights = np.where(np.abs(e) > 3 * sigma, weights / 9, weights)
    return weights


def train(start, X, y, sample_weight, objective, steps):
    """The flat weights, the damping and the decay after so many steps."""
    theta, damping, decay = flatten(start), 1.0, objective.decay
    identity = np.eye(len(theta))
    for step in range(steps):
        network = layers(theta, start)
        weights = sample_weight * thomas_weights(network, X, y, objective)
        A, g = normal_equations(network, X, y, weights, objective)
        if objective.tunes_decay and step >= 3:
            freedom = len(theta) - decay * np.trace(np.linalg.inv(A + decay * identity))
            decay = np.clip(np.clip(freedom / (theta @ theta), decay / 2, decay * 2), 1e-3, 100)
        before = loss(network, X, y, weights, objective) + decay * theta @ theta / 2
        while True:
            trial = theta + np.linalg.solve(A + (decay + damping) * identity, g - decay * theta)
            after = loss(layers(trial, start), X, y, weights, objective) + decay * trial @ trial / 2
            if after < before:
                break
            damping *= 2
        theta, damping = trial, max(damping / 2, 0.01)
    return theta, damping, decay
